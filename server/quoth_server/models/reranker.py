from quoth_server.models.loader import Reranker as Reranker
