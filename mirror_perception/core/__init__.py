"""What every layer shares, in metres and seconds.

The launch file imports `settings` and `topics`, so this file imports nothing.
"""
