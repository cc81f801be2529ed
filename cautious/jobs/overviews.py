from ..report.overviews import score_text

__all__ = ["score_text"]
