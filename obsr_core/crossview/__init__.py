"""Internal: CityCube, a benchmark of vision-language models on several views of a city."""
