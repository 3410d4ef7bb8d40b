//! The public parameters under which AWS publishes its images.

use aws_sdk_ssm::Client;
use eksnodes_model::cloud::StockImage;
use eksnodes_model::eks::Minor;
use eksnodes_model::eks::ami::{AmiType, OperatingSystem};

use crate::Aws;
use crate::error::Result;

impl Aws {
    /// The image of `release`, or the newest one.
    pub async fn stock_image(
        &self,
        ami_type: AmiType,
        version: Minor,
        release: Option<&str>,
    ) -> Result<Option<StockImage>> {
        let base = ami_type.parameter_path(version, release);
        let id_path = format!("{base}/image_id");
        let release_path = match ami_type.os() {
            OperatingSystem::AL2023 | OperatingSystem::AL2 => format!("{base}/release_version"),
            OperatingSystem::Bottlerocket => format!("{base}/image_version"),
            OperatingSystem::Windows => base,
        };
        let send = |ssm: &Client| ssm.get_parameters().names(&id_path).names(&release_path).send();
        let answer = self.ssm.call("ssm:GetParameters", send).await?;
        let value = |path: &str| answer.parameters().iter().find(|found| found.name() == Some(path))?.value();

        let name = value(&release_path).and_then(|text| match ami_type.os() {
            OperatingSystem::Windows => Some(
                serde_json::from_str::<serde_json::Value>(text).ok()?["release_version"].as_str()?.to_owned(),
            ),
            _ => Some(text.to_owned()),
        });
        // A dated path says itself which release it is, and AWS promises only the id under it.
        let name = name.or(release.filter(|_| ami_type.os() != OperatingSystem::Windows).map(String::from));
        let image = value(&id_path).zip(name).map(|(id, release)| StockImage { id: id.into(), release });
        Ok(image.filter(|image| release.is_none_or(|wanted| wanted == image.release)))
    }
}
