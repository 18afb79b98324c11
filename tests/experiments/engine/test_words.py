"""Words in scripts with combining vowels, without spaces, or with their own rules for case."""

import pytest

from experiments.engine.segmentation.text import count_lemmas
from experiments.engine.segmentation.words import lower, words_of


@pytest.mark.parametrize(
    ("language", "text", "words"),
    [
        ("bn", "ক্রিকেট এবং নির্বাচন। ১২৩", "ক্রিকেট নির্বাচন"),
        ("ta", "தேர்தல், கிரிக்கெட்", "தேர்தல் கிரிக்கெட்"),
        ("mr", "निवडणूक आणि क्रिकेट॥", "निवडणूक क्रिकेट"),
        ("zh", "政府的经济政策。https://a.example/1足球2026", "政府 经济 政策 足球"),
        ("ja", "東京の橋とサッカー", "東京 橋 サッカー"),
        ("th", "นโยบายและเศรษฐกิจ", "นโยบาย เศรษฐกิจ"),
        ("ko", "경제 정책", "경제 정책"),
    ],
)
def test_whole_words_survive_and_stop_words_go(language, text, words):
    assert count_lemmas([text], language).words == words.split()


def test_optional_marks_cut_no_word():
    assert words_of("كَتَبَ שָׁלוֹם क्\u200dषमा खिलाड़ी") == words_of("كتب שלום क्षमा खिलाड़ी")
    assert len(words_of("كَتَبَ खिलाड़ी मैच")) == 3


def test_turkish_capitals():
    assert [lower("İZMİR", "en"), lower("IRMAK", "tr"), lower("IRMAK", "en")] == [
        *("izmir", "\u0131rmak", "irmak")
    ]
