//! Tests of the disks and fees that are billed beside a machine.

use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::at;
use crate::domain::costs::lines::CostKind;
use crate::domain::costs::tests::scenario::{
    INSTANCE_TYPE, bought, component_prices, from_ten_to_noon, lines, periods, shape_of,
};
use crate::domain::kubernetes::disk::Disk;

#[test]
fn a_disk_has_a_line_of_its_own() {
    let prices = component_prices(&[
        "aws,us-east-1,disk,gp3,0.08,month",
        "aws,us-east-1,instance,m5.large,0.096,hour",
    ]);
    let mut node = from_ten_to_noon(bought("on-demand"));
    node.disks.push(Disk {
        device: "/dev/xvda".into(),
        volume_type: "gp3".into(),
        gib: Some(100),
        iops: 3_000,
        throughput: 125,
    });
    assert_eq!(
        lines(&node, &prices, &[]),
        [
            "10:00 0.096 list",
            "10:00 0.0109589041 list /dev/xvda 100 GiB gp3"
        ]
    );

    node.disks[0].iops = 4_000;
    assert_eq!(
        lines(&node, &prices, &[])[1],
        "No IOPS price for gp3 in us-east-1 (AWS)"
    );
}

#[test]
fn a_disk_that_is_not_known_is_an_unpriced_line_until_the_user_prices_it() {
    let mut node = from_ten_to_noon(bought("on-demand"));
    node.disks.push(Disk {
        device: "Boot disk".into(),
        ..Disk::default()
    });
    assert!(lines(&node, &[], &[])[1].starts_with("Its type or size is not known"));

    let prices = component_prices(&["aws,*,disk,unknown,7.3,month"]);
    assert_eq!(lines(&node, &prices, &[])[1], "10:00 0.01 list Boot disk");
}

#[test]
fn local_ssds_that_come_with_a_type_are_not_billed_again_as_disks() {
    for (machine_type, expected_lines) in [("n2-standard-4", 2), ("c3-standard-4-lssd", 1)] {
        let shape = shape_of("gce://p/us-central1-a/a", &[(INSTANCE_TYPE, machine_type)]);
        let mut node = from_ten_to_noon(shape);
        node.disks.push(Disk {
            device: "ssd-0".into(),
            volume_type: "local-ssd".into(),
            gib: Some(375),
            ..Disk::default()
        });
        assert_eq!(
            lines(&node, &[], &[]).len(),
            expected_lines,
            "{machine_type}"
        );
    }
}

#[test]
fn a_management_fee_pauses_while_its_machine_is_stopped() {
    let mut node = from_ten_to_noon(bought("on-demand"));
    node.shape.provisioner = Some(Provisioner::EksAuto);
    node.stops = vec![(at("10:30"), at("11:00"))];

    let mut spans = Vec::new();
    for line in periods(&node, &[], &[]) {
        if line.kind == CostKind::Fee {
            spans.push(line.from..line.to.unwrap());
        }
    }
    assert_eq!(spans, [at("10:00")..at("10:30"), at("11:00")..at("12:00")]);
}
