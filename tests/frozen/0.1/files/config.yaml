schema_version: tnio-config-v1
run_id: golden
conventions: {site_order: custom, sites: [1, 0], basis: z, other: {spin: 0.5}}
model:
  kind: heisenberg
  num_sites: 2
  coefficients: {J: 1, h: [0.1, -1.0e-7]}
  disorder: {distribution: uniform, seed: 3, realization_index: 1, realized: {h: [0.1, 0.2]}}
solver: {backend: dmrg, dtype: f64, tolerances: {energy: 1.0e-10}, rng: {algorithm: chacha20, seed: 5}}
application: {note: "ψ", sweeps: 10}
