"""What a bench is: its file, its interfaces and how it is opened."""
