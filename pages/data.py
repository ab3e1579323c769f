"""Bringing data in: downloads, own files and map features."""

from obsr_core.ui.data import data, import_form
from obsr_core.ui.shared import widgets
from obsr_core.ui.shared.shell import page

with page("Data") as view:
    widgets.heading("Data")
    tab = widgets.tabs(["Your own files", "The paper's datasets", "CityRep's cities", "Map features", "Manage"])
    data.last_report(view)
    if tab == "Your own files":
        import_form.show()
    elif tab == "The paper's datasets":
        data.catalogue()
    elif tab == "CityRep's cities":
        data.cityrep_cities()
    elif tab == "Map features":
        data.features_form(view)
    else:
        data.manage(view)
