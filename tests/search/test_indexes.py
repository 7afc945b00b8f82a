"""The stored indexes follow the records, and give what would be computed without them."""

import base64
import shutil
import threading

import pytest
from sqlalchemy import func, insert, select

from medgate.cli.search_wiring import fetched_embedder, index_new, indexer
from medgate.search.embedding import Embedder
from medgate.store import index_candidates
from medgate.store import index_tables as tables
from medgate.store.database import StoreError
from medgate.store.index import digest_of
from medgate.store.index_candidates import Candidates
from tests.records import note, patient
from tests.search.library import deletion, found, indexed, search, write_encoder
from tests.stores import sqlite_only

TABLES = ("chart_terms", "indexed_documents", "passages", "entities", "relationships", "mentions")
TABLES += ("vectors",)
WARFARIN = "Warfarin {} mg for atrial fibrillation."


def sizes(gateway):
    with gateway.site.database.reading() as connection:
        counts = (select(func.count()).select_from(getattr(tables, name)) for name in TABLES)
        return dict(zip(TABLES, map(connection.scalar, counts), strict=True))


def stored(gateway, column):
    with gateway.site.database.reading() as connection:
        return sorted(connection.scalars(select(column)))


def test_a_correction_is_the_only_version_in_every_index(gateway, open_gateway, encoder):
    indexed(gateway, patient(), note("n", WARFARIN.format(10) + " Gout is quiet."))
    assert found(gateway, "gout") == ["n"]
    indexed(gateway, note("n", WARFARIN.format(1)))
    for method in ("vector", "text", "graph"):
        [result] = search(gateway, "warfarin", methods=[method])["results"]
        assert result["passage"]["text"] == WARFARIN.format(1)
        assert found(gateway, "gout", methods=[method]) == []
    fresh = indexed(
        open_gateway(config=encoder, name="new"), patient(), note("n", WARFARIN.format(1))
    )
    assert sizes(gateway) == sizes(fresh)
    for column in (tables.vectors.c.digest, tables.mentions.c.concept, tables.chart_terms.c.term):
        assert stored(gateway, column) == stored(fresh, column)


@pytest.mark.parametrize(
    "withdrawal",
    [
        deletion("DocumentReference/n"),
        note("n", WARFARIN.format(10)) | {"status": "entered-in-error"},
        note("m", "")
        | {"relatesTo": [{"code": "replaces", "target": {"reference": "DocumentReference/n"}}]},
    ],
    ids=["deleted", "entered in error", "replaced"],
)
def test_a_withdrawn_note_leaves_every_index(gateway, withdrawal):
    indexed(gateway, patient(), note("n", WARFARIN.format(10)))
    assert all(sizes(gateway).values()) and found(gateway, "warfarin") == ["n"]
    gateway.load(withdrawal)
    assert found(gateway, "warfarin") == found(gateway, "warfarin", None) == []
    assert gateway.post("/api/entities", patient_id="p1").json()["entities"] == []
    index_new(gateway.site, embed=True)
    assert not any(sizes(gateway).values())


def test_a_bare_date_is_like_nothing(gateway):
    indexed(gateway, patient(), note("n", "1988-09-24\n\nGout."))
    assert found(gateway, "unemployment") == [] and found(gateway, "1988-09-24") == ["n"]


def test_a_superseded_note_is_still_found(gateway):
    indexed(gateway, patient(), note("n", "Gout.") | {"status": "superseded"})
    assert found(gateway, "gout") == ["n"]


def test_a_fact_outlives_one_of_its_two_notes(gateway):
    indexed(
        gateway, patient(), note("old", "Has asthma.", "2020-01-01"), note("new", "Has asthma.")
    )
    assert [
        (one["document_id"], one["copies"]) for one in search(gateway, "asthma")["results"]
    ] == [("new", ["old"])]
    assert (sizes(gateway)["entities"], sizes(gateway)["vectors"]) == (2, 2)
    indexed(gateway, deletion("DocumentReference/new"))
    [result] = search(gateway, "asthma")["results"]
    assert (result["document_id"], result["copies"]) == ("old", [])
    assert (sizes(gateway)["entities"], sizes(gateway)["vectors"]) == (1, 2)
    [asthma] = gateway.post("/api/entities", patient_id="p1").json()["entities"]
    assert asthma["citation"]["document_id"] == "old"


def test_a_binary_that_comes_later_or_changes_is_indexed(gateway):
    indexed(gateway, patient(), note("n", "") | {"content": [{"attachment": {"url": "Binary/b"}}]})
    assert search(gateway, "gout")["unread"] == 1
    for text in ("Gout", "Asthma"):
        data = base64.b64encode(f"{text} is quiet.".encode()).decode()
        binary = {"resourceType": "Binary", "id": "b", "contentType": "text/plain", "data": data}
        assert stored(indexed(gateway, binary), tables.entities.c.text) == [text]


def test_a_merged_patients_notes_move_to_the_survivor(gateway):
    indexed(gateway, patient(), patient("p2"), note("n", "Gout.", subject="Patient/p2"))
    link = [{"type": "replaced-by", "other": {"reference": "Patient/p1"}}]
    indexed(gateway, patient("p2", link=link))
    [result] = search(gateway, "gout", None)["results"]
    assert result["metadata"]["patient_id"] == "p1" and sizes(gateway)["entities"] == 1
    assert gateway.site.searcher.progress("default").charts_pending == 0


def test_stored_results_change_no_reply_and_are_not_computed_again(
    gateway, open_gateway, encoder, monkeypatch
):
    text = (
        "# Plan\nAlbuterol for asthma. Cough and fever. No rash.\n\nAunt had gout. Tummy is soft."
    )
    gateway.load(patient(), note("a", text), note("b", "Wheeze due to asthma. " * 60, "2020-01-01"))
    queries = ("asthma", "stomach", "rash", "fever")
    expected = [search(gateway, query) for query in queries]
    index_new(gateway.site, embed=True)
    restarted, read, embed = open_gateway(config=encoder), [], Embedder.__call__
    extractor = restarted.site.searcher.engine("default").reader.extractor
    extract = extractor.extract
    monkeypatch.setattr(extractor, "extract", lambda text: read.append(text) or extract(text))
    monkeypatch.setattr(
        Embedder, "__call__", lambda me, texts: read.extend(texts) or embed(me, texts)
    )
    assert [search(restarted, query) for query in queries] == expected
    assert set(read) == set(queries)


def many_notes(count):
    return [note(f"n{day}", f"Day {day}.\n\nTummy {day}.\n\nCough {day}.") for day in range(count)]


def test_text_search_works_while_vectors_are_pending_and_says_so(gateway, capsys):
    indexed(gateway, patient(), *many_notes(200), embed=False)
    assert "Vectors are pending" in capsys.readouterr().err
    reply = search(gateway, "cough")
    assert reply["vectors_pending"] and reply["results"] and found(gateway, "stomach") == []
    assert gateway.site.searcher.progress("default").vectors_pending == 200
    index_new(gateway.site, embed=True)
    reply = search(gateway, "stomach")
    assert not reply["vectors_pending"] and reply["results"][0]["source_methods"] == ["vector"]
    assert gateway.site.searcher.progress("default").vectors_pending == 0


def test_embedding_resumes_where_it_was_cut_off(gateway, monkeypatch):
    monkeypatch.setattr("medgate.ingest.indexing._BATCH_PASSAGES", 30)
    indexed(gateway, patient(), *many_notes(30), embed=False)
    worker, embedder = indexer(gateway.site, "default"), fetched_embedder(gateway.site)

    def stop(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        worker.embed(worker.index.outdated(embedder.name)[-1], embedder, stop)
    assert gateway.site.searcher.progress("default").vectors_pending == 20
    index_new(gateway.site, embed=True)
    assert gateway.site.searcher.progress("default").vectors_pending == 0


def test_a_chart_that_changes_while_it_is_indexed_stays_pending(gateway):
    gateway.load(patient(), note("n", "Gout."))
    worker = indexer(gateway.site, "default")
    stamped = worker.index.outdated()[-1]
    gateway.load(note("n", "Asthma."))
    worker.extract(stamped)
    assert "p1" in [one.patient_id for one in worker.index.outdated()]


def test_other_settings_or_another_model_outdate_the_index(gateway, open_gateway, tmp_path):
    indexed(gateway, patient(), note("n", "Has a stent. Tummy is soft."))
    config = write_encoder(tmp_path / "other", seed=1)
    config += "[extract.entity_types.DEVICE]\nterms = { stent = [] }\n"
    changed = open_gateway(config=config)
    assert changed.site.searcher.progress("default").charts_pending == 2
    assert found(changed, "stomach") == ["n"]
    index_new(changed.site, embed=True)
    assert "DEVICE" in stored(changed, tables.entities.c.type)


@pytest.mark.parametrize(
    "wrong", [{"text": ""}, {"confidence": 1.5}, {"document": 99}, {"text": "Gout"}]
)
def test_an_entity_must_keep_to_its_constraints(gateway, wrong):
    indexed(gateway, patient(), note("n", "Gout."))
    row = {"tenant": "default", "document": 1, "number": 7, "text": "flu", "type": "CONDITION"}
    row |= {"concept": "flu", "extracted_by": "local", "confidence": 0.5}
    with pytest.raises(StoreError), gateway.site.database.writing() as connection:
        connection.execute(insert(tables.entities), row | wrong)
    with gateway.site.database.writing() as connection:
        connection.execute(insert(tables.entities), row)


def test_an_import_succeeds_with_no_model_and_index_finishes_it(open_gateway, tmp_path):
    gateway = open_gateway(config=write_encoder(tmp_path / "model"))
    shutil.move(tmp_path / "model", tmp_path / "elsewhere")
    index_new(gateway.load(patient(), note("n", "Gout. Tummy is soft.")).site, embed=True)
    assert search(gateway, "gout")["vectors_pending"] and found(gateway, "gout") == ["n"]
    refused = gateway.run("index")
    assert refused.returncode == 1 and "search.model" in refused.stderr
    shutil.move(tmp_path / "elsewhere", tmp_path / "model")
    assert gateway.run("index", "--rebuild").stdout == "1 documents are indexed.\n"
    assert not search(gateway, "gout")["vectors_pending"]


def test_a_sweep_looks_only_at_what_was_deleted(gateway):
    indexed(gateway, patient(), note("kept", "Has asthma."), note("gone", "Has asthma.\n\nGout."))
    assert stored(gateway, tables.loose_digests.c.digest) == []
    gateway.load(deletion("DocumentReference/gone"))
    assert digest_of("Gout.") in stored(gateway, tables.loose_digests.c.digest)
    index_new(gateway.site, embed=True)
    assert stored(gateway, tables.loose_digests.c.digest) == []
    assert stored(gateway, tables.vectors.c.digest) == sorted(
        map(digest_of, ["Has asthma.", "asthma"])
    )
    assert stored(gateway, tables.mentions.c.concept) == ["asthma"]


@sqlite_only
def test_only_a_changed_charts_vectors_are_read_again(gateway, monkeypatch):
    other = [patient("p2"), note("n", "Gout.", subject="Patient/p2")]
    indexed(gateway, patient(), *many_notes(3), *other)
    candidates, embedder = (
        Candidates(gateway.site.database, "default"),
        fetched_embedder(gateway.site),
    )

    def nearest():
        return next(candidates.by_vector(embedder.name, bytes(embedder(["garden"])[0])))

    nearest()
    read, pack = [], index_candidates._packed
    monkeypatch.setattr(index_candidates, "_packed", lambda rows: read.extend(rows) or pack(read))
    indexed(gateway, note("n", "Allotment.", subject="Patient/p2"))
    assert nearest() == nearest() == ("p2", digest_of("Allotment.")) and len(read) == 1


def test_reference_material_is_embedded_on_all_cores_and_resumes(gateway, monkeypatch):
    monkeypatch.setattr("medgate.ingest.indexing._BATCH_PASSAGES", 30)
    monkeypatch.setattr("os.cpu_count", lambda: 3)
    articles = [{name: one[name] for name in one if name != "subject"} for one in many_notes(30)]
    indexed(gateway, *articles, embed=False)
    worker, embedder = indexer(gateway.site, "default"), fetched_embedder(gateway.site)
    embedded, together, embed = [], threading.Barrier(3, timeout=30), Embedder._embed

    def counted(me, text):
        embedded.append(text)
        if len(embedded) <= together.parties:
            together.wait()
        return embed(me, text)

    monkeypatch.setattr(Embedder, "_embed", counted)
    with pytest.raises(ZeroDivisionError):
        worker.embed(worker.index.outdated(embedder.name)[-1], embedder, lambda _: 1 / 0)
    assert gateway.site.searcher.progress("default").vectors_pending == 20
    index_new(gateway.site, embed=True)
    assert gateway.site.searcher.progress("default").vectors_pending == 0
    assert len(embedded) == len(set(embedded))
