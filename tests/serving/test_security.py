import json
import logging
import ssl

import pytest

from tests.support.certificates import make_certificates
from tests.support.processes import Server, eventually, run_weiseg
from weiseg import Entry
from weiseg.client.access import AccessClient
from weiseg.client.segmenter import SegmenterClient
from weiseg.client.trainer import TrainerClient
from weiseg.errors import PermissionDeniedError, UnauthenticatedError, UnavailableError, WeisegError
from weiseg.serving import logs
from weiseg.serving.gate import public_error

TOKENS = {"segment": "seg-4f1c", "label": "lab-77e3", "select": "sel-9b27", "train": "trn-60ad"}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, certificates):
    """A trainer, and a segmenter that follows it, with mutual TLS and tokens given as variables."""
    variables = {f"WEISEG_{right.upper()}_TOKEN": token for right, token in TOKENS.items()} | {
        "WEISEG_TLS_CERT": str(certificates.cert),
        "WEISEG_TLS_KEY": str(certificates.key),
        "WEISEG_TLS_CLIENT_CA": str(certificates.ca),
        "WEISEG_TLS_CA": str(certificates.ca),
        "WEISEG_PEER_TOKEN": TOKENS["segment"],
        "WEISEG_HTTP_PORT": "0",
        "WEISEG_LOG_LEVEL": "debug",
    }
    folder = tmp_path_factory.mktemp("guarded")
    with (
        Server(folder / "trainer", "trainer", env=variables) as trainer,
        Server(folder / "segmenter", "segmenter", "--trainer", trainer.address, env=variables) as segmenter,
    ):
        yield segmenter, trainer


@pytest.fixture
def tls(certificates):
    return {"tls_ca": certificates.ca, "tls_cert": certificates.cert, "tls_key": certificates.key}


def test_each_token_has_its_own_right(guarded, tls):
    segmenter, trainer = guarded
    for right, token in TOKENS.items():
        with (
            SegmenterClient(segmenter.address, token=token, **tls) as segmenting,
            TrainerClient(trainer.address, token=token, **tls) as training,
        ):
            assert not training.list_models().models
            for needed, call in (
                ("segment", lambda: segmenting.cut("好")),
                ("segment", lambda: list(segmenting.segment_stream([["好"]]))),
                ("train", training.list_jobs),
                ("train", lambda: training.put_dictionary("empty", [])),
            ):
                if needed == right:
                    call()
                else:
                    with pytest.raises(PermissionDeniedError, match=needed):
                        call()


def test_a_caller_learns_its_own_rights(guarded, tls):
    for right, token in TOKENS.items():
        with AccessClient(guarded[0].address, token=token, **tls) as client:
            assert client.get_rights() == (["label", "select"] if right == "select" else [right])


def test_a_label_token_downloads_no_model_or_dictionary(guarded, tls):
    with TrainerClient(guarded[1].address, token=TOKENS["label"], **tls) as client:
        for stream in (client.watch_model(), client.watch_dictionaries(), client.download_dictionary("0")):
            with pytest.raises(PermissionDeniedError):
                next(stream)


def test_http_has_the_same_tokens_and_tls(guarded, certificates):
    def call(token):
        headers = {"Authorization": f"Bearer {token}"}
        return guarded[0].post("SegmenterService/Segment", {"texts": ["好"]}, headers, tls).status

    tls = ssl.create_default_context(cafile=certificates.ca)
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    with pytest.raises(OSError):
        call(TOKENS["segment"])
    tls.load_cert_chain(certificates.cert, certificates.key)
    assert [call(token) for token in (TOKENS["segment"], TOKENS["label"], "wrong")] == [200, 403, 401]


@pytest.mark.parametrize("token", [None, "wrong"])
def test_a_certificate_does_not_stand_in_for_a_token(guarded, tls, token):
    with (
        SegmenterClient(guarded[0].address, token=token, **tls) as client,
        pytest.raises(UnauthenticatedError),
    ):
        client.cut("好")


def test_only_the_right_certificate_connects_while_probes_need_none(guarded, certificates, tmp_path):
    stranger = make_certificates(tmp_path)
    for options in (
        {},
        {"tls_ca": certificates.ca},
        {"tls_ca": certificates.ca, "tls_cert": stranger.cert, "tls_key": stranger.key},
    ):
        client = SegmenterClient(guarded[0].address, token=TOKENS["segment"], **options)
        with client, pytest.raises(UnavailableError):
            list(client.segment_stream([["好"]]))
    assert guarded[0].is_ready("segmenter") and guarded[0].is_ready("")


def test_a_replica_follows_over_tls_and_nothing_private_is_written_down(guarded, tls, tmp_path):
    segmenter, trainer = guarded
    post, said = "机密zqx内容", []
    (tmp_path / "gold.conllu").write_text(f"1\t{post}\n")
    with (
        SegmenterClient(segmenter.address, token=TOKENS["segment"], **tls) as client,
        TrainerClient(trainer.address, token=TOKENS["train"], **tls) as training,
        SegmenterClient(segmenter.address, token="guess-zqx", **tls) as intruder,
    ):
        training.put_dictionary("words", [Entry(post, forced=True)])
        eventually(lambda: "words" in client.get_model().dictionary_versions)
        assert client.cut(post, dictionaries=["words"]) == [post]
        for call in (
            lambda: client.cut(post, dictionaries=[post]),
            lambda: client.cut(post, rules={post: True}),
            lambda: client.cut(post * 200_000),
            lambda: client.cut(post, user_words=[Entry(post, cuts=(99,))]),
            lambda: intruder.cut(post),
            lambda: training.promote(post),
            lambda: training.train([tmp_path / "gold.conllu"]),
        ):
            with pytest.raises(WeisegError) as failure:
                call()
            said.append(str(failure.value))
    written = "".join([*said, *(server.log + server.metrics_text() for server in guarded)])
    assert len(segmenter.events("call failed")) >= 5
    assert not [secret for secret in ("zqx", *TOKENS.values()) if secret in written]


def test_a_foreign_errors_text_reaches_neither_log_nor_caller():
    error = KeyError("redis://:hunter2@host")
    record = logging.makeLogRecord({"msg": "failed", "exc_info": (KeyError, error, None)})
    line = logs.JsonFormatter().format(record)
    assert json.loads(line)["error"] == "KeyError"
    assert "hunter2" not in line + str(public_error(error))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--host", "0.0.0.0"], "--allow-unauthenticated"),
        (["--token", ""], "not empty"),
        (["--tls-cert", __file__], "--tls-key"),
        (["--tls-cert", __file__, "--tls-key", __file__], "PEM"),
    ],
)
def test_unsafe_settings_are_refused_before_anything_listens(arguments, cause, tmp_path):
    result = run_weiseg("serve", "trainer", "--port", 0, "--data-dir", tmp_path, *arguments)
    assert result.returncode == 2 and cause in result.stderr and "Traceback" not in result.stderr


def test_a_taken_port_is_refused(server, tmp_path):
    result = run_weiseg("serve", "trainer", "--port", server.ports["grpc"], "--data-dir", tmp_path)
    assert result.returncode == 1 and "the port is taken" in result.stderr
