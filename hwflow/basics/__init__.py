"""What every other layer needs: boards, the stage store, external tools and small maths."""
