import unittest

from slug import slugify


class SlugTest(unittest.TestCase):
    def test_words_are_joined(self) -> None:
        self.assertEqual(slugify("Release notes"), "release-notes")
