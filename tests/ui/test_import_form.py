"""The Data page offers the choices that the flags of `obsr import` give."""

from unittest.mock import Mock

import streamlit as st

from obsr_core.ingest import inventory
from obsr_core.ui.data import data
from tests.importing.helpers import points, save, table
from tests.ui.test_pages import opened


def labelled(widgets, words):
    return next(widget for widget in widgets if words in widget.label)


def test_a_file_without_a_header_with_its_own_time_format_and_placeholder(monkeypatch):
    monkeypatch.setattr(st, "get_option", lambda name: "127.0.0.1")
    monkeypatch.setattr(data.jobs, "start", start := Mock())
    path = save("log.csv", "41.15,-8.61,7,140524,1730\n41.16,-8.62,555,150524,0815\n")
    app = opened("Data", tab="Your own files")
    labelled(app.text_input, "on this machine").set_value(str(path)).run()
    labelled(app.checkbox, "first row is data").check().run()
    labelled(app.text_input, "Date and time in two").set_value("4+5")
    labelled(app.text_input, "Time format").set_value("%d%m%y %H%M")
    labelled(app.multiselect, "mean missing").set_value(["555"])
    for role, column in {"lat": "1", "lon": "2", "target": "3"}.items():
        next(box for box in app.selectbox if str(box.key).startswith(f"{role}-")).set_value(column)
    labelled(app.run().button, "Import").click().run()
    inventory.import_files(**start.call_args.kwargs)
    assert table("log")[["lat", "value", "time"]].astype(str).to_numpy().tolist() == [
        ["41.15", "7.0", "2024-05-14 17:30:00"]
    ]


def test_my_own_file_named_like_a_dataset_of_the_paper_stays_whole(monkeypatch):
    monkeypatch.setattr(st, "get_option", lambda name: "127.0.0.1")
    monkeypatch.setattr(data.jobs, "start", start := Mock())
    app = opened("Data", tab="Your own files")
    labelled(app.text_input, "on this machine").set_value(str(save("airbnb.csv", points(40)))).run()
    labelled(app.button, "Import").click().run()
    inventory.import_files(**start.call_args.kwargs)
    assert len(table("my_airbnb")) == 40
    labelled(app.text_input, "Name").set_value("airbnb").run()
    assert "Import" not in [button.label for button in app.button]
    assert "Choose another" in app.info[0].value
