"""The report's drawings, one module for each section."""
