"""The console: a web page on which a team reviews answers, and keeps its shared knowledge."""
