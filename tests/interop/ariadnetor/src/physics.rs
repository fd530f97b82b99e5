//! Expectation values and DMRG, by ariadnetor, with operators that the caller supplies.

use ariadnetor_algorithms::dmrg::{DmrgOps, DmrgSweepParams, LocalEigensolverParams, dmrg_2site};
use ariadnetor_algorithms::krylov::LanczosParams;
use ariadnetor_mps::{
    BraketEnvOps, BraketEnvs, Mpo, Mps, MpsCodec, MpsOps, TruncSvdParams, braket, inner,
    load_mps_from_path, save_mps_to_path,
};
use ariadnetor_tensor::{
    BlockSparseLayout, BlockSparseStorage, DenseLayout, DenseStorage, Host, OpsFor, ScalarCodec,
    Storage, StorageFor, Tensor, TensorLayout, U1Sector,
};

use crate::Result;
use crate::plain::{Site, SiteTensor};

fn sweep_params(sweeps: usize) -> DmrgSweepParams {
    DmrgSweepParams {
        max_sweeps: sweeps,
        min_sweeps: 1,
        energy_tol: 1e-12,
        eigensolver: LocalEigensolverParams::Lanczos(LanczosParams {
            seed: Some(1),
            ..Default::default()
        }),
        trunc: TruncSvdParams {
            chi_max: Some(64),
            target_trunc_err: None,
        },
    }
}

pub struct Task<'a> {
    pub source: &'a str,
    /// Each site has the axes (left, ket, bra, right). DMRG minimises the first operator.
    pub operators: Vec<Vec<Site>>,
    /// A state of the same types, to take the overlap with.
    pub other: Option<&'a str>,
    /// Where to save the optimised state, and the most sweeps to run.
    pub dmrg: Option<(&'a str, usize)>,
}

impl Task<'_> {
    pub fn run_dense<T: ScalarCodec<Real = f64>>(&self) -> Result<()> {
        self.run::<T, DenseStorage<T>, DenseLayout>()
    }

    pub fn run_u1<T: ScalarCodec<Real = f64>>(&self) -> Result<()> {
        self.run::<T, BlockSparseStorage<T>, BlockSparseLayout<U1Sector>>()
    }

    pub fn run_u1_pair<T: ScalarCodec<Real = f64>>(&self) -> Result<()> {
        self.run::<T, BlockSparseStorage<T>, BlockSparseLayout<(U1Sector, U1Sector)>>()
    }

    fn run<T, St, L>(&self) -> Result<()>
    where
        T: ScalarCodec<Real = f64>,
        St: Storage + StorageFor<L> + Clone,
        L: TensorLayout + Clone,
        Tensor<St, L>: SiteTensor,
        Mps<St, L>: MpsCodec + DmrgOps<T> + MpsOps<T, Storage = St, Layout = L>,
        BraketEnvs<St, L>: BraketEnvOps<T, Storage = St, Layout = L>,
        Host: OpsFor<St>,
    {
        let to_mpo =
            |sites: &Vec<Site>| Mpo::from_sites(sites.iter().map(Site::to_tensor).collect());
        let operators: Vec<Mpo<St, L>> = self.operators.iter().map(to_mpo).collect();
        let mut psi = load_mps_from_path::<St, L>(self.source)?;
        if let Some((target, sweeps)) = self.dmrg {
            let hamiltonian = operators.first().ok_or("DMRG needs an operator")?;
            psi = dmrg_2site::<T, St, L>(hamiltonian, &psi, &sweep_params(sweeps))?.1;
            save_mps_to_path(&psi, target)?;
        }
        // `Mps::norm` would trust the canonical form instead of looking at the numbers.
        let host = Host::shared();
        let weight = inner::<T, _, _, _>(host.as_ref(), &psi, &psi).re();
        let measure = |mpo| braket::<T, _, _, _>(host.as_ref(), &psi, mpo, &psi).re() / weight;
        let values: Vec<f64> = operators.iter().map(measure).collect();
        let other = self.other.map(load_mps_from_path::<St, L>).transpose()?;
        let overlap = other.map(|phi| inner::<T, _, _, _>(host.as_ref(), &phi, &psi).abs());
        let report =
            serde_json::json!({"norm": weight.sqrt(), "values": values, "overlap": overlap});
        println!("{report}");
        Ok(())
    }
}
