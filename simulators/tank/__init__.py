"""Water tanks with objects in them, measured by an imperfect scanner."""
