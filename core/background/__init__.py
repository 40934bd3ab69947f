"""What the scene looks like without objects, and how far each pixel departs from that."""
