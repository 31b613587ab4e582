"""Tables for a spreadsheet, in which users' text stays text."""

import pandas as pd

from hldata.release.csv_file import as_text


def as_csv(table: pd.DataFrame, digits: int) -> bytes:
    table = table.rename(columns=as_text)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map(as_text, na_action="ignore")
    return table.to_csv(index=False, float_format=f"%.{digits}f", lineterminator="\n").encode("utf-8-sig")
