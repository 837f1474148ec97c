"""From probabilities to actions: costs, rejection and a shift in the class shares."""
