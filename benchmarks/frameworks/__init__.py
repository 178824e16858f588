"""Each framework's summarizer beside our replacement: python -m benchmarks.frameworks"""
