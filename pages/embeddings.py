"""What an embedding sees in a city."""

from obsr_core.ui.embeddings import embeddings
from obsr_core.ui.shared.shell import page

with page("Embeddings") as view:
    embeddings.show(view)
