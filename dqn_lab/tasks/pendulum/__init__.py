"""Pendulum as a task for tables: its dynamics, bins and ceiling."""
