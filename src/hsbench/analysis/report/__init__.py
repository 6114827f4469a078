"""Tables, figures and an HTML page, from runs or from the published figures alone."""
