import numpy as np
import pytest

import gpupipe as gp
from tests.formats.files import Gltf, first_texel, image_bytes, only

RED = {"pbrMetallicRoughness": {"baseColorFactor": [0.5, 0, 0, 0.5]}}
GLOSSY = {"KHR_materials_pbrSpecularGlossiness": {"diffuseFactor": [0, 0.5, 0, 1]}}
GLASS = {"KHR_materials_transmission": {"transmissionFactor": 1}}
PLAIN_GLOSSY = {"KHR_materials_pbrSpecularGlossiness": {}}
VELVET = {"KHR_materials_sheen": {"sheenColorFactor": [0, 1, 0]}}
BRIGHTER = {"KHR_materials_emissive_strength": {"emissiveStrength": 8}}


@pytest.fixture
def dressed(read):
    def dressed(file, **material):
        uvs = {f"TEXCOORD_{n}": file.accessor([[n, 0]] * 3) for n in (0, 1)}
        file.show(attributes=uvs, material=file.add("materials", **material))
        return only(read("a.glb", file.glb()))

    return dressed


def base_texture(**info):
    return {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0} | info}}


@pytest.mark.parametrize(
    ("more", "kind", "color", "alpha_mode"),
    [
        ({}, gp.BlinnPhong, [0.5, 0, 0, 0.5], "opaque"),
        ({"alphaMode": "BLEND"}, gp.BlinnPhong, [0.5, 0, 0, 0.5], "blend"),
        ({"extensions": {"KHR_materials_unlit": {}}}, gp.Unlit, [0.5, 0, 0, 0.5], "opaque"),
        ({"extensions": GLOSSY}, gp.BlinnPhong, [0, 0.5, 0, 1], "opaque"),
        ({"extensions": PLAIN_GLOSSY}, gp.BlinnPhong, [1, 1, 1, 1], "opaque"),
        ({"extensions": VELVET}, gp.BlinnPhong, [0.5, 0.1, 0, 0.5], "opaque"),
        ({"extensions": GLASS}, gp.BlinnPhong, [0.5, 0, 0, 0.3], "blend"),
        ({"emissiveFactor": [0, 0, 0.1]}, gp.BlinnPhong, [0.5, 0, 0, 0.5], "opaque"),
        (
            {"emissiveFactor": [0, 0, 0.1], "extensions": BRIGHTER},
            gp.Unlit,
            [0, 0, 0.8, 0.5],
            "opaque",
        ),
    ],
)
def test_kinds_of_material(dressed, more, kind, color, alpha_mode):
    material = dressed(Gltf(), **RED, **more).material
    assert (type(material), material.alpha_mode, material.double_sided) == (kind, alpha_mode, False)
    assert np.allclose(material.linear_color, color)


def test_masks_and_sides(dressed):
    material = dressed(Gltf(), alphaMode="MASK", alphaCutoff=0.25, doubleSided=True).material
    assert (material.alpha_mode, material.alpha_cutoff, material.double_sided) == ("mask", 0.25, 1)


def test_the_roughness_texture_sets_the_highlight(dressed):
    file = Gltf()
    info = {"index": file.texture(image_bytes((0, 102, 0)))}
    material = dressed(file, pbrMetallicRoughness={"metallicRoughnessTexture": info}).material
    assert material.shininess == pytest.approx(2 / 0.4**4 - 2)
    assert np.allclose(material.linear_specular, 0.04)


@pytest.mark.parametrize(
    ("sampler", "wrap", "mixing"),
    [
        ({}, ("repeat", "repeat"), "trilinear"),
        ({"wrapS": 33071, "wrapT": 33648, "minFilter": 9729}, ("clamp", "mirror"), "bilinear"),
        ({"magFilter": 9728}, ("repeat", "repeat"), "nearest"),
    ],
)
def test_samplers(dressed, sampler, wrap, mixing):
    file = Gltf()
    file.texture(image_bytes(), sampler=file.add("samplers", **sampler))
    texture = dressed(file, **base_texture()).material.texture
    assert (texture.wrap, texture.filter) == (wrap, mixing)


def test_webp(dressed):
    file = Gltf()
    image = file.add("images", bufferView=file.view(image_bytes("blue", "WEBP")))
    file.add("textures", extensions={"EXT_texture_webp": {"source": image}})
    assert first_texel(dressed(file, **base_texture()).material) == [0, 0, 1, 1]


def test_the_uv_set_and_transform_are_baked(dressed):
    file = Gltf()
    file.texture(image_bytes())
    transform = {"texCoord": 1, "scale": [2, 1], "rotation": np.pi / 2, "offset": [5, 7]}
    node = dressed(file, **base_texture(extensions={"KHR_texture_transform": transform}))
    assert np.allclose(node.mesh.uvs, [5, 5])


@pytest.mark.parametrize(
    ("image", "info", "problem"),
    [
        (b"no image", {}, r"images\[0\] is left out"),
        (image_bytes()[:45], {}, r"images\[0\] is left out"),
        (image_bytes(), {"texCoord": 2}, "has no uvs"),
    ],
    ids=["garbage", "truncated", "no uvs"],
)
def test_an_unusable_texture_warns_and_leaves_a_model(dressed, image, info, problem):
    file = Gltf()
    file.texture(image)
    with pytest.warns(gp.Warning, match=problem):
        assert dressed(file, **base_texture(**info)).material.texture is None
