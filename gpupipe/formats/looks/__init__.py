"""From a file's classic materials and lights to gpupipe's."""
