import pandas as pd

from fitting.storage import format_csv


def test_columns_that_are_not_all_text_keep_their_values():
    frame = pd.DataFrame(
        {"mixed": ["=a", 5, None], "flag": [True, None, False], "level": pd.Categorical([1, 2, 1]), "x": [-1, 2, 3]}
    )

    assert format_csv(frame) == "mixed,flag,level,x\n'=a,True,1,-1\n5,,2,2\n,False,1,3\n"
