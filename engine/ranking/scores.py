"""Scoring one reader's candidates by any of the methods."""

from engine.interests.graph import Interests
from engine.ranking.learned import LearnedRanking
from engine.ranking.methods import Method
from engine.ranking.model import shipped_model
from engine.ranking.pool import Candidates
from engine.ranking.ranking import Ranking
from engine.ranking.thesis import ThesisRanking


def score(interests: Interests, candidates: Candidates, method: Method = Method.LEARNED) -> Ranking:
    """`interests` must have been built on the community that the candidates' pool was."""
    if interests.community is not candidates.pool.community:
        raise ValueError("the interests and the pool were built on different communities")
    if method == Method.LEARNED:
        return LearnedRanking(interests, candidates, shipped_model(len(interests.reader.posts)))
    return ThesisRanking(interests, candidates, friend_ranks=method == Method.THESIS)
