"""report.html: a build's figures and examples, as one offline page."""
