"""How far back recommending looks, and so what must be kept."""

from datetime import timedelta

CANDIDATE_AGE = timedelta(days=3)
OWN_POSTS = 300
LIKES = 200
FRIEND_POSTS = 10
