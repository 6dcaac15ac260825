# The few of ROCm's counter definitions that the tests use, with the same blocks and events.
rocprofiler-sdk:
  counters:
    - {name: SQ_WAVES, description: Waves, definitions: [{architectures: [gfx90a, gfx942], block: SQ, event: 4}]}
    - {name: SQ_CYCLES, description: Cycles, definitions: [{architectures: [gfx90a, gfx942], block: SQ, event: 2}]}
    - {name: SQ_INSTS, description: Instructions, definitions: [{architectures: [gfx90a, gfx942], block: SQ, event: 25}]}
    - {name: WAVES_AGAIN, description: Another name, definitions: [{architectures: [gfx90a, gfx942], block: SQ, event: 4}]}
    - {name: GRBM_COUNT, description: Ticks, definitions: [{architectures: [gfx90a, gfx942], block: GRBM, event: 0}]}
    - {name: TCC_CYCLE, description: Cycles, definitions: [{architectures: [gfx90a, gfx942], block: TCC, event: 1}]}
    - {name: TCC_BUSY, description: Busy cycles, definitions: [{architectures: [gfx90a, gfx942], block: TCC, event: 2}]}
    - {name: TCC_REQ, description: Requests, definitions: [{architectures: [gfx90a, gfx942], block: TCC, event: 3}]}
    - {name: TCC_HIT, description: Hits, definitions: [{architectures: [gfx90a, gfx942], block: TCC, event: 17}]}
    - {name: TCC_MISS, description: Misses, definitions: [{architectures: [gfx90a, gfx942], block: TCC, event: 19}]}
