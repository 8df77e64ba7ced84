"""An embedding model for unit tests. It is apart from the chat model, which is slow to import."""

import re
import zlib

import numpy as np
from langchain_core.embeddings import Embeddings


class ToyEmbeddings(Embeddings):
    """Texts are as alike as their words. Fails on a text that holds `poison`."""

    def __init__(self, model="toy", width=256):
        self.model, self.width, self.seen, self.poison = model, width, [], None

    def embed_query(self, text):
        if self.poison and self.poison in text:
            raise RuntimeError("the service is down")
        vector = np.zeros(self.width)
        for word in re.findall(r"\w+", text.lower()):
            vector[zlib.crc32(f"{self.model} {word}".encode()) % self.width] += 1
        return vector.tolist()

    def embed_documents(self, texts):
        self.seen += texts
        return [self.embed_query(text) for text in texts]
