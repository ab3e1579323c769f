"""What several pages share: their frame, the state in the URL, maps, forms and jobs."""
