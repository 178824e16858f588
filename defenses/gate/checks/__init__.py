"""What may not be done. A check looks at one call, and reports what it finds."""
