"""Rendered rooms with mirrors, and exact answers for them. Needs Mitsuba 3, not torch."""
