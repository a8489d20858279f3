"""What people read of a fit: the summary, the report as one HTML file that works offline, and exports."""
