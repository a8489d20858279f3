"""A fit's tables. They format what the fit holds, and fit nothing."""
