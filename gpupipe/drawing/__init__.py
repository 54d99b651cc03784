"""What every backend draws from: the settings, and the tables and views derived from a scene."""
