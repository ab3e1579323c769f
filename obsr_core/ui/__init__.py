"""Internal: the Streamlit pieces that pages share."""
