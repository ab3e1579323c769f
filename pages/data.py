"""Bringing data in: downloads, own files and map features."""

from obsr_core.ui import data_forms, widgets
from obsr_core.ui.shell import page

with page("Data") as view:
    widgets.heading("Data")
    tab = widgets.tabs(["Your own files", "The paper's datasets", "Map features", "Manage"])
    data_forms.last_report()
    if tab == "Your own files":
        data_forms.import_form()
    elif tab == "The paper's datasets":
        data_forms.catalogue()
    elif tab == "Map features":
        data_forms.features_form(view)
    else:
        data_forms.manage(view)
