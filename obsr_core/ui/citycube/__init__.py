"""The parts of the CityCube page."""
