import inspect

import pytest

from stream_nb.cli import commands
from stream_nb.errors import StreamNbError
from stream_nb.settings import Settings, load_settings


def configured(tmp_path, text, **flags):
    (tmp_path / "c.toml").write_text(text)
    return load_settings({"sources": ["-"], **flags}, tmp_path / "c.toml")


def test_flags_win_over_the_environment_over_the_file(tmp_path, monkeypatch):
    for name, value in {"ID": "env", "TIME": "env_t", "IGNORE": "one", "SET__ALPHA": "3"}.items():
        monkeypatch.setenv(f"STREAM_NB_{name}", value)
    text = 'label = "file"\nid = "file_i"\ntime = "file_t"\ncheckpoint-every = 0.5\n'
    text += '[model]\nname = "aode"\nalpha = 2\nhalf_life = 9\nmax_values = 5'
    settings = configured(tmp_path, text, time="flag", set={"half_life": "None"})
    assert (settings.label, settings.id, settings.time, settings.ignore) == ("file", "env", "flag", ["one"])
    assert (settings.model, settings.checkpoint_every) == ("aode", 0.5)
    assert settings.set == {"alpha": 3, "half_life": None, "max_values": 5}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('lable = "y"', r"c\.toml, lable: .*did you mean 'label'"),
        ('[kafka]\nsasl_pasword = "hunter2"', "kafka.sasl_pasword: .*did you mean 'sasl_password'"),
        ('model = "forest"', "'adaptive', 'aode', 'spode' or 'nb'"),
        ("label = ", "not TOML"),
        ('labels = "l.csv"', "--labels needs --id"),
        ('encoding = "klingon"', "no text encoding"),
        ('text = "a"\nnumeric = ["a"]', "'a' has two roles"),
        ('output = "kafka://me:hunter2@localhost/t"', "takes no login"),
    ],
)
def test_a_mistake_is_named_without_any_secret(text, message, tmp_path):
    with pytest.raises(StreamNbError, match=message) as caught:
        configured(tmp_path, text)
    assert "hunter2" not in str(caught.value)


def test_every_setting_is_a_flag():
    assert Settings.model_fields.keys() - inspect.signature(commands.run).parameters.keys() == {"kafka"}
