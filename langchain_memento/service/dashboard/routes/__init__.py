"""The routes that the page calls. They are private, and may change with the page."""
