#!/usr/bin/env bash
# Train the tagger on one 80 GB GPU, from a folder that training.tagger.prepare has filled.
#   training/tagger/train.sh WORK [STAGE...]        the stages are teach, label and distil
set -euo pipefail
work=$1
shift
export PYTHONUNBUFFERED=1 OMP_NUM_THREADS=${OMP_NUM_THREADS:-2} TRANSFORMERS_VERBOSITY=error HF_HUB_DISABLE_PROGRESS_BARS=1
# The writer's caches shrink at every few steps, which would otherwise fragment the GPU's memory.
export PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True
shares=${SHARES:-6}

run() {
    python -m "training.tagger.$1" "$work" "${@:2}"
    echo "$* done at $SECONDS s"
}

# Runs the commands side by side, and fails if one does.
together() {
    local started=()
    for command in "$@"; do
        eval "$command" &
        started+=($!)
    done
    for process in "${started[@]}"; do wait "$process"; done
}

teach() {
    local english=()
    for seed in ${SEEDS:-0}; do english+=("'run teacher en $seed'"); done
    together "run teacher tr" "run write turkish; run write comments" \
        "run write named; together ${english[*]}"
    together "run write posts" "run meaning"
}

label() {
    local commands=()
    for ((share = 0; share < shares; share++)); do commands+=("run label $share $shares"); done
    together "${commands[@]}"
    run assemble
}

distil() {
    local commands=()
    for size in ${SIZES:-2x256x512}; do commands+=("run distil $size ${STEPS:-1423}"); done
    together "${commands[@]}"
}

for stage in ${*:-teach label distil}; do "$stage"; done
