"""CityCube: can a vision-language model reason across several views of a city?"""

import streamlit as st

from obsr_core.ui.citycube import asking, findings, forms, removal
from obsr_core.ui.shared import layout, widgets
from obsr_core.ui.shared.shell import page_without_datasets

LEAD = "Can a model that reads pictures reason across several views of a city? Try the questions, or run a model."
GENERATED = (
    "These questions are generated from rendered scenes, on footprints © OpenStreetMap contributors. They are not the "
    "CityCube paper's data."
)

with page_without_datasets("CityCube") as sidebar:
    with sidebar:
        stored = forms.choose_set()
        model = forms.run_form(stored)
    layout.heading("CityCube")
    layout.Lead(LEAD)
    with layout.toolbar():
        tab = widgets.tabs(
            ["Questions", "Quiz", "Results"], more=["Patterns", "Mistakes", "Curate", "Import", "Delete"]
        )
    if stored.generated:
        st.caption(GENERATED)
    forms.last_report()
    if tab == "Questions":
        asking.browse(stored)
    elif tab == "Quiz":
        asking.quiz(stored)
    elif tab == "Results":
        findings.accuracies(stored)
    elif tab == "Patterns":
        findings.patterns(stored)
    elif tab == "Mistakes":
        findings.mistakes(stored)
    elif tab == "Curate":
        forms.curate(stored, model)
    elif tab == "Import":
        forms.imports(stored)
    else:
        removal.choices(stored)
