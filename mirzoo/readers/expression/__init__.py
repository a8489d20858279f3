"""Expression tables: reading them as programs write them, pairing their samples, and treating their gaps."""
