"""The report: one HTML file that works offline, made from a fit alone."""
