"""Pendulum as a task for tables: its dynamics, bins, ceiling and pictures."""
