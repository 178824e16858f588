import json
import os
import subprocess
import sys

import pytest
import tiktoken

from compactor import Compactor, count_tokens
from tests.helpers import ROOT, log, story, user

TEXTS = {
    "english": "The invoice was sent on Monday, and the customer asked for a copy of the order. ",
    "swedish": "Kontakta inte någon utanför företaget utan att först stämma av med ekonomichefen. ",
    "german": "Bitte überprüfe die Rechnungsanschrift, bevor die Bestellung freigegeben wird. ",
    "russian": "Пожалуйста, проверь адрес доставки, прежде чем подтверждать новый заказ. ",
    "chinese": "请先核对城东店的库存数量，然后把缺货的图书整理成一张补货清单。",
    "japanese": "注文を確定する前に、必ず配送先の住所を確認してください。",
    "korean": "주문을 확정하기 전에 배송 주소를 꼭 확인해 주세요. ",
    "arabic": "يرجى التحقق من عنوان الشحن قبل تأكيد الطلب الجديد. ",
    "hindi": "कृपया ऑर्डर की पुष्टि करने से पहले पता जाँच लें। ",
    "emoji": "🎉🧑‍🔬🚀🦀 ",
    "log": log(5),
    "json": json.dumps({"id": "a3f9c2e7b1", "items": [{"sku": "XK-204", "price": 19.5}]}),
    "base64": "CV++m8AG0m6I97E8rHQM37Dsh4ShrGpIOO+RcPMh1d3G7hD62PmF/a3HTpeTIbY/k3KKEnR3Cvcuqe",
    "code": "def total(items):\n    return sum(item.price * item.quantity for item in items)\n\n",
}

# tiktoken's download is replaced, so nothing reaches the network.
WITHOUT_A_VOCABULARY = """
import sys, threading, tiktoken.load, compactor, compactor.tokens
def download(url):
    if sys.argv[1] == "stalls":
        threading.Event().wait()
    raise OSError("no route")
tiktoken.load.read_file = download
compactor.tokens.VOCABULARY_WAIT = 1
for _ in range(3):
    report = compactor.compact([{"role": "user", "content": "Hi"}], 100).report
    print(report.tokenizer, len(report.warnings))
"""


def test_counts_are_tiktokens_even_for_long_texts_and_control_strings():
    text = f"<|endoftext|> {log(2000)}"
    exact = len(tiktoken.get_encoding("o200k_base").encode_ordinary(text))
    assert count_tokens([user(text)]) - count_tokens([user("")]) == exact


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_the_estimate_errs_a_little_high(text):
    messages = [user(text * 20)]
    assert 1 <= count_tokens(messages, tokenizer="estimate") / count_tokens(messages) <= 1.6


def test_each_text_is_counted_once():
    counted = []
    compactor = Compactor(800, tokenizer=lambda text: counted.append(text) or len(text) // 3)
    for turns in (12, 13):
        compactor.compact(story(turns=turns))
    assert len(counted) == len(set(counted)) > 12


@pytest.mark.parametrize(
    ("download", "variable", "notices"),
    [("fails", "", 1), ("stalls", "", 1), ("stalls", "estimate", 0)],
)
def test_without_a_vocabulary_it_estimates_and_says_so_once(download, variable, notices, tmp_path):
    env = {**os.environ, "TIKTOKEN_CACHE_DIR": str(tmp_path), "COMPACTOR_TOKENIZER": variable}
    command = [sys.executable, "-c", WITHOUT_A_VOCABULARY, download]
    done = subprocess.run(
        command, env=env, cwd=ROOT, capture_output=True, text=True, check=True, timeout=60
    )
    assert done.stdout.splitlines() == [f"estimate {notices}", "estimate 0", "estimate 0"]
    assert done.stderr.count("estimated") == notices
