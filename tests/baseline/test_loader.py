import os
import pickle
import sys
from dataclasses import replace

import pytest
import torch

import hldata
from hldata.baseline.cache import ImageCache
from hldata.baseline.corpus import load_corpus, read
from hldata.baseline.feed import Feed
from hldata.baseline.loader import ProcessLoader
from hldata_restoration.recipe import choose_recipe

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Other systems load in threads.")


def test_workers_give_the_feeds_own_batches_across_a_change_of_stage(drawn, tmp_path):
    samples = load_corpus([drawn.path])
    samples.loc[:5, "target"] = None
    feed = Feed(samples, replace(choose_recipe("dcp", "paper"), crop=(33, 35)), tmp_path, 0)
    wanted = [(1, False), (3, False), (5, False), (7, True), (9, True), (9, False)]
    with ProcessLoader(feed, 2, 1, pinned=False) as loader:
        batches = [loader.batch(index, views=views) for index, views in wanted]
        loader._pool.submit(os._exit, 1)
        with pytest.raises(hldata.HldataError, match=r"died.*it resumes"):
            loader.batch(11, views=False), loader.batch(13, views=False)
    for batch, (index, views) in zip(batches, wanted, strict=True):
        torch.testing.assert_close(batch.tensors, feed.batch(index, views=views).tensors, atol=0, rtol=0)
    assert not list(tmp_path.iterdir())


def test_an_image_is_decoded_once_for_all_copies_of_a_cache(drawn, tmp_path, monkeypatch):
    samples = load_corpus([drawn.path])
    cache, path = ImageCache(samples, tmp_path), samples["input"][3]
    pickle.loads(pickle.dumps(cache))[path]
    monkeypatch.setattr("hldata.baseline.cache.read", None)
    assert (cache[path] == read(path)).all()
