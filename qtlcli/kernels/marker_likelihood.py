"""The likelihood of one marker's calls in one pedigree, under each inheritance vector that allows them.

A walk down the pedigree tries each person's two meioses and the two orders of their alleles, and gives a founder's gene
an allele when it is first seen. Children who have none of their own are independent once their parents' alleles are
known, so they are set aside and multiplied out at the end.

With genotyping error, at most one call is wrong, and is then a random draw from the population.
"""

import numpy as np
from numpy import uint64

from qtlcli.kernels.jit import helper, int64

# The rows of `work`. The first three have an entry for each gene, and the others for each person.
_GENE, _ALLELE, _FRESH, _OPTION, _CHOICES, _VECTOR, _FREE, _NEEDED, _ERRED, _ASIDE = range(10)
WORK_ROWS = 10
# The columns of `odds`, after the four for the likelihood of a call under each pair of meioses.
_WRONG, _SO_FAR = 4, 5
ODDS_COLUMNS = 6
_ORDER, _MISCALLED = 4, 8  # bits of an option, after the two for its meioses
_MANY_CHILDREN = 3  # an untyped founder with this many is quicker tried with each genotype of a SNP


@helper
def _set_aside(
    person: int, people: np.ndarray, calls: np.ndarray, frequency: np.ndarray, work: np.ndarray, odds: np.ndarray
) -> bool:
    """Fill in the odds of a childless person's call, unless it would tell something of a gene that others may have."""
    for side in range(2):
        parent = people[person, side]
        is_private = people[parent, 0] < 0 and people[parent, 4] == 1
        for which in range(2 if people[person, 2 + side] else 1):
            if not work[_ALLELE, work[_GENE, 2 * parent + which]] and not is_private:
                return False
    for option in range(4):
        paternal = work[_ALLELE, work[_GENE, 2 * people[person, 0] + (option & 1)]]
        maternal = work[_ALLELE, work[_GENE, 2 * people[person, 1] + (option >> 1)]]
        total = 0.0
        for order in range(2 if calls[person, 0] != calls[person, 1] else 1):
            first, second = calls[person, order], calls[person, 1 - order]
            from_father = 1.0 * (paternal == first) if paternal else frequency[first]
            total += from_father * (1.0 * (maternal == second) if maternal else frequency[second])
        odds[person, option] = total
    return True


@helper
def _multiply_out(
    people: np.ndarray, work: np.ndarray, odds: np.ndarray, partial: np.ndarray, weights: np.ndarray
) -> int:
    """List the vectors that complete the walk, with their likelihoods if no call is wrong and if one is."""
    size, count = len(people), 1
    right, wrong = weights[0], weights[1]
    partial[0], right[0], wrong[0] = work[_VECTOR, size], 0.0, 0.0
    weights[work[_ERRED, size], 0] = odds[size, _SO_FAR]
    for person in range(size):
        if not work[_ASIDE, person]:
            continue
        slip, end = odds[person, _WRONG], count
        for option in range(3, -1, -1):  # the last one overwrites what the others read
            paternal, maternal = people[person, 2] * (option & 1), people[person, 3] * (option >> 1)
            fit, at = odds[person, option], uint64(end if option else 0)
            if (option & 1 and not paternal) or (option & 2 and not maternal):
                continue
            if fit > 0:
                for entry in range(uint64(count)):
                    partial[at + entry] = partial[entry] | paternal | maternal
                    wrong[at + entry] = wrong[entry] * fit + right[entry] * slip
                    right[at + entry] = right[entry] * fit
                at += uint64(count)
            elif slip > 0:
                for entry in range(uint64(count)):
                    if right[entry] > 0:
                        partial[at], wrong[at] = partial[entry] | paternal | maternal, right[entry] * slip
                        right[at] = 0.0
                        at += uint64(1)
            if option:
                end = int64(at)
                continue
            for hole in range(int64(at), min(count, int64(at) + end - count)):
                last = uint64(end - 1 - hole + int64(at))
                partial[hole], right[hole], wrong[hole] = partial[last], right[last], wrong[last]
            end -= count - int64(at)
        count = end
    return count


@helper
def _begin(people: np.ndarray, calls: np.ndarray, frequency: np.ndarray, error: float, scratch: tuple) -> None:
    work, odds = scratch[0], scratch[1]
    for person in range(len(people)):
        first, second = calls[person, 0], calls[person, 1]
        work[_NEEDED, person] = first
        work[_ALLELE, 2 * person] = work[_ALLELE, 2 * person + 1] = 0
        odds[person, _WRONG] = error / (1 - error) * frequency[first] * frequency[second] * (1 + (first != second))
    for person in range(len(people) - 1, -1, -1):
        if work[_NEEDED, person] and people[person, 0] >= 0:
            work[_NEEDED, people[person, 0]] = work[_NEEDED, people[person, 1]] = 1
    work[_VECTOR, 0], work[_FREE, 0], work[_ERRED, 0], work[_OPTION, 0], odds[0, _SO_FAR] = 0, 0, 0, -1, 1.0


@helper
def allowed_vectors(
    people: np.ndarray,
    calls: np.ndarray,
    frequency: np.ndarray,
    error: float,
    scratch: tuple,
    dense: np.ndarray,
    vectors: np.ndarray,
    start: int,
) -> int:
    """List the vectors with a likelihood above 0 from `vectors[start]`, and return the list's end.

    Each one's likelihood is added to `dense`, vectors x 2: the whole, and the part in which a call is wrong.
    """
    work, odds, partial, weights = scratch
    size, end, person = len(people), start, 0
    is_snp = len(frequency) > 2 and abs(frequency[1] + frequency[2] - 1) < 1e-12
    _begin(people, calls, frequency, error, scratch)
    while person >= 0:
        if person == size:
            count, loose, part = _multiply_out(people, work, odds, partial, weights), work[_FREE, size], 0
            while True:
                for entry in range(uint64(count)):
                    found = uint64(partial[entry] | part)
                    vectors[uint64(end)] = found
                    end += dense[found, 0] == 0
                    dense[found, 0] += weights[0, entry] + weights[1, entry]
                    dense[found, 1] += weights[1, entry]
                part = (part - loose) & loose
                if not part:
                    break
            person -= 1
            continue

        is_typed, is_founder = calls[person, 0] > 0, people[person, 0] < 0
        is_guessed = is_snp and is_founder and not is_typed and people[person, 4] >= _MANY_CHILDREN
        if work[_OPTION, person] < 0:
            work[_OPTION, person], work[_FREE, person + 1] = 0, work[_FREE, person]
            is_last = is_typed and not people[person, 4]
            work[_ASIDE, person] = is_last and _set_aside(person, people, calls, frequency, work, odds)
            choices = 3 if is_guessed else 0
            if not work[_ASIDE, person]:
                choices |= _ORDER if calls[person, 0] != calls[person, 1] else 0
                choices |= _MISCALLED if is_typed and error > 0 and not work[_ERRED, person] else 0
                for side in range(2):
                    parent, bit = people[person, side], people[person, 2 + side]
                    if bit:
                        first = work[_ALLELE, work[_GENE, 2 * parent]]
                        second = work[_ALLELE, work[_GENE, 2 * parent + 1]]
                        if work[_NEEDED, person] and (first != second or not first):
                            choices |= 1 << side
                        else:  # this meiosis cannot matter
                            work[_FREE, person + 1] |= bit
            work[_CHOICES, person] = choices
        else:
            for side in range(2):
                if work[_FRESH, 2 * person + side]:
                    work[_ALLELE, work[_GENE, 2 * person + side]] = 0
            work[_OPTION, person] = (work[_OPTION, person] - work[_CHOICES, person]) & work[_CHOICES, person]
            if not work[_OPTION, person] or work[_OPTION, person] >= _ORDER + _MISCALLED:
                person -= 1
                continue

        chosen, bits, likelihood = work[_OPTION, person], work[_VECTOR, person], odds[person, _SO_FAR]
        is_wrong = chosen >= _MISCALLED
        likelihood *= odds[person, _WRONG] if is_wrong else 1.0
        for side in range(2):
            which = chosen >> side & 1
            own = 2 * person + side if is_founder else work[_GENE, 2 * people[person, side] + which]
            bits |= people[person, 2 + side] * which
            seen = 1 + which if is_guessed else int64(calls[person, side ^ (chosen >> 2 & 1)])
            work[_GENE, 2 * person + side], work[_FRESH, 2 * person + side] = own, 0
            if not seen or is_wrong or work[_ASIDE, person]:
                continue
            if not work[_ALLELE, own]:
                work[_ALLELE, own], work[_FRESH, 2 * person + side] = seen, 1
                likelihood *= frequency[seen]
            elif work[_ALLELE, own] != seen:
                likelihood = 0.0
        if likelihood > 0:
            work[_ERRED, person + 1] = work[_ERRED, person] | is_wrong
            person += 1
            work[_VECTOR, person], work[_OPTION, person], odds[person, _SO_FAR] = bits, -1, likelihood
    return end
