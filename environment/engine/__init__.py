"""The compiled rules, and the tables that they read and write."""
