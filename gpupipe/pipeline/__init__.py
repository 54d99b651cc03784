"""The launches: what runs on a device, in what order, and with what memory."""
