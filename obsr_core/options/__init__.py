"""Internal: each option, declared once. Flags, keywords, records, recipes, controls and help are made from these."""
